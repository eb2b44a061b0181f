#include <fstream>
#include <sstream>

#include "made_up.hpp"

namespace mixscout::tests {
namespace {

SavedModel holding(const auto& fit) {
  SavedModel model;
  model.fit = fit;
  return model;
}

std::string text_of(const SavedModel& model) {
  std::ostringstream file;
  save(model, file);
  return file.str();
}

SavedModel from_text(const std::string& text) {
  std::istringstream file(text);
  return load(file);
}

/// The text with one edit, and without the checksum that would give it away.
std::string edited(std::string text, const std::string& from, const std::string& to) {
  text.replace(text.find("checksum"), 8, "comment");
  REQUIRE(text.find(from) != std::string::npos);
  return text.replace(text.find(from), from.size(), to);
}

SavedModel holding_mixture(Index k, Index d) {
  MixtureSummary fit;
  fit.mixture = overlapping("full", k, d);
  return holding(fit);
}

}  // namespace

TEST_CASE("saved model: readable and packed matrices return to the bit") {
  // The packed ones end in each of base64's three paddings.
  for (const Index d : {2, 65, 66, 67}) {
    const SavedModel model = holding_mixture(70, d);
    const std::string text = text_of(model);
    CHECK((text.find("base64") == std::string::npos) == (d == 2));
    check_close(std::get<MixtureSummary>(from_text(text).fit).mixture,
                std::get<MixtureSummary>(model.fit).mixture, 0);
  }
}

TEST_CASE("saved model: a loaded stream continues as the original does") {
  const Matrix x = with_missing_cells(sample(separated("full", 3, 3), 600, 1).values, 0.02);
  const Stream stream = partial_fit({}, x.topRows(400));
  const Stream loaded = std::get<Stream>(from_text(text_of(holding(stream))).fit);
  check_close(partial_fit(loaded, x.bottomRows(200)).summary.mixture,
              partial_fit(stream, x.bottomRows(200)).summary.mixture, 0);
}

TEST_CASE("saved model: a mixture that Python fitted labels rows") {
  std::ifstream file(MIXSCOUT_TESTS_DIR "/fitted_in_python.json");
  const SavedModel model = load(file);
  const Mixture& mixture = std::get<MixtureSummary>(model.fit).mixture;
  const Matrix true_means{{100, 100, 250}, {250, 100, 100}, {100, 250, 100}};
  const Labels labels = Predictor(mixture).predict(true_means);
  CHECK(error(mixture.means(labels, Eigen::indexing::all), true_means) < 0.05);
  CHECK(model.column_names == std::vector<std::string>{"width", "height", "depth"});
  CHECK(from_text(text_of(model)).python == model.python);
}

TEST_CASE("saved model: a fault is refused with its place") {
  const std::string text = text_of(holding_mixture(2, 2));
  CHECK_REFUSED(from_text(text.substr(0, text.size() / 2)), "truncated");
  CHECK_REFUSED(from_text(edited(text, R"("version": 2)", R"("version": 3)")), "newer");
  CHECK_REFUSED(from_text(edited(text, R"("version": 2)", R"("version": 1)")), "only Python");
  CHECK_REFUSED(from_text(edited(text, R"("means")", R"("m")")), R"(lacks the field "means")");
  CHECK_REFUSED(from_text(edited(text, R"("noise")", R"("n")")), R"(unknown field "n")");
  CHECK_REFUSED(from_text(edited(text, "gaussian", "normal")), "model.mixture.family");
  CHECK_REFUSED(from_text(edited(text, R"("means":[)", R"("means":[[1],)")), "different lengths");
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  CHECK_REFUSED(from_text(edited(text, R"("python": null)", R"("python": )" + deep)), "nested");
}

TEST_CASE("saved model: a size that the file only claims is never allocated") {
  const std::string text = text_of(holding_mixture(1, 65));
  for (const std::string size : {"64", "-65", "2147483648", "9223372036854775807"}) {
    CHECK_REFUSED(from_text(edited(text, R"("rows":65)", R"("rows":)" + size)), "does not hold");
    CHECK_REFUSED(from_text(edited(text, R"("columns":65)", R"("columns":)" + size)),
                  "does not hold");
  }
}

TEST_CASE("saved model: what could not be loaded is not saved") {
  SavedModel model = holding_mixture(2, 2);
  model.column_names = {"one"};
  CHECK_REFUSED(text_of(model), "one name for each");
  model.column_names = {"one", "\xff"};
  CHECK_REFUSED(text_of(model), "UTF-8");
  std::ofstream closed;
  CHECK_THROWS_AS(save(holding_mixture(2, 2), closed), std::ios_base::failure);
}

}  // namespace mixscout::tests
