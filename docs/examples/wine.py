"""Cluster the wine data without saying how many groups it has, and draw the result."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_wine

import mixscout as ms

X = load_wine().data  # 178 wines, 13 measurements in very different units
model = ms.GaussianMixture(random_state=0).fit(X)
print(f"GaussianMixture chose k = {model.n_components_}, covariance model {model.covariance_type_}")

clustering = ms.MixtureClustering(random_state=0).fit(X)
print(f"MixtureClustering found {clustering.n_clusters_} clusters")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
ms.plot.clusters(clustering, X, ax=left).set_title("MixtureClustering: the clusters")
ms.plot.selection(model, ax=right).set_title("GaussianMixture: the models tried")
figure.savefig("wine.png", dpi=90)
print("The picture is in wine.png")
