"""cleanlab's search for wrong labels, outliers and near-duplicates, on features that purr found."""

from pathlib import Path
from time import perf_counter

import numpy as np
from cleanlab import Datalab
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import StandardScaler

from bench.peers import serve


def check(embedded: str, inverse_penalty: float) -> dict[str, object]:
    """Its results are the paths, from the likeliest wrong label down."""
    arrays = np.load(embedded)
    paths, features = arrays["paths"], arrays["features"]
    labels = np.array([Path(path).parent.name for path in paths])
    start = perf_counter()
    standard = StandardScaler().fit_transform(features)
    model = LogisticRegression(C=inverse_penalty, max_iter=1000)
    probabilities = cross_val_predict(model, standard, labels, cv=5, method="predict_proba")
    lab = Datalab({"label": labels}, label_name="label", verbosity=0)
    kinds: dict[str, dict[str, object]] = {"label": {}, "outlier": {}, "near_duplicate": {}}
    lab.find_issues(pred_probs=probabilities, features=features, issue_types=kinds)
    order = np.argsort(lab.get_issues("label")["label_score"].to_numpy())
    return {"seconds": perf_counter() - start, "ranked": paths[order].tolist()}


if __name__ == "__main__":
    serve(check)
