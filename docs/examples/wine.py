"""Cluster the wine data without saying how many groups it has, and draw the result."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_wine

import mixscout as ms

wine = load_wine()
X = wine.data  # 178 wines, 13 measurements in very different units
clustering = ms.MixtureClustering(random_state=0).fit(X)
print(f"MixtureClustering found {clustering.n_clusters_} clusters")

model = ms.GaussianMixture(random_state=0).fit(X)  # a density, which may need more components
print(f"GaussianMixture chose k = {model.n_components_}, covariance model {model.covariance_type_}")

figure = plt.figure(figsize=(10, 4), layout="constrained")
left, right = (half.subplots() for half in figure.subfigures(1, 2))
ms.plot.clusters(clustering, X, ax=left).set_title("The clusters")
ms.plot.profile(clustering, X, ax=right).set_title("How they differ")
right.set_xticklabels(wine.feature_names)
figure.savefig("wine.png", dpi=90)
print("The picture is in wine.png")
