// Labels rows with a model that Python fitted and saved: apply model.json < rows.txt
// The input is numbers between spaces or line breaks, row after row.
#include <fstream>
#include <iostream>
#include <iterator>
#include <mixscout/mixscout.hpp>

namespace ms = mixscout;

namespace {

ms::Predictor predictor_of(const ms::MixtureSummary& fit) { return ms::Predictor(fit.mixture); }
ms::Predictor predictor_of(const ms::Stream& stream) { return predictor_of(stream.summary); }
ms::Predictor predictor_of(const ms::SequentialSummary& fit) {
  return ms::Predictor(fit.mixture, fit.grouping);
}
ms::KMeansPredictor predictor_of(const ms::KMeansSummary& fit) {
  return ms::KMeansPredictor(fit.model);
}
/// Clusterings and classifiers.
ms::Predictor predictor_of(const auto& fit) {
  return ms::Predictor(fit.mixture.mixture, fit.grouping);
}

void print_labels(const char* path) {
  std::ifstream file(path);
  const ms::SavedModel model = ms::load(file);

  const std::vector<double> cells(std::istream_iterator<double>(std::cin), {});
  const ms::Index d = model.n_columns();
  if (!std::cin.eof() || std::ssize(cells) % d != 0) {
    throw std::invalid_argument("the input is not rows of " + std::to_string(d) + " numbers");
  }
  const Eigen::Map<const ms::Matrix> rows(cells.data(), std::ssize(cells) / d, d);

  const auto predict = [&](const auto& fit) { return predictor_of(fit).predict(rows); };
  for (const std::int64_t label : std::visit(predict, model.fit)) {
    const bool is_named = !model.class_names.empty() && label != ms::kNoLabel;
    std::cout << (is_named ? model.class_names[label] : std::to_string(label)) << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::invalid_argument("usage: apply model.json < rows.txt");
    print_labels(argv[1]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
