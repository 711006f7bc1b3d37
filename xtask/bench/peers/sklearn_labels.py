"""scikit-learn's logistic regression for each of several labels, on features that purr found."""

import csv
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import StandardScaler

from bench.peers import serve


def score(embedded: str, table: str, labels: list[str]) -> dict[str, object]:
    """The held-out mean average precision, at whichever penalty makes that highest."""
    arrays = np.load(embedded)
    rows = {row["id"]: row for row in csv.DictReader(Path(table).read_text().splitlines())}
    features = StandardScaler().fit_transform(arrays["features"])
    folds = KFold(10, shuffle=True, random_state=0)

    def precision(label: str, inverse_penalty: float) -> float:
        truths = [int(rows[Path(path).stem][label]) for path in arrays["paths"]]
        model = LogisticRegression(C=inverse_penalty, max_iter=1000)
        answers = cross_val_predict(model, features, truths, cv=folds, method="predict_proba")
        return average_precision_score(truths, answers[:, 1])

    means = (np.mean([precision(label, c) for label in labels]) for c in (0.001, 0.01, 0.1, 1))
    return {"mean average precision": max(means)}


if __name__ == "__main__":
    serve(score)
