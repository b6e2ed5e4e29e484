"""Make the demo's network and data, in hwneuron/data/. Needs scikit-learn.

The network learns from 70% of scikit-learn's 8x8 digits. Only the other 30% are shipped, so the
demo compares on rows that training never saw.
"""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

DATA = Path(__file__).parent.parent / "hwneuron" / "data"
BRIGHTEST = 16


def main() -> None:
    x, labels = load_digits(return_X_y=True)
    train_x, test_x, train_labels, test_labels = train_test_split(
        x, labels, test_size=0.3, stratify=labels, random_state=0
    )
    model = MLPClassifier((32,), activation="logistic", alpha=0.01, max_iter=3000, random_state=0)
    model.fit(train_x / BRIGHTEST, train_labels)
    print(f"held-out accuracy {model.score(test_x / BRIGHTEST, test_labels):.4f}")
    # The scaling goes into the first weights, so the network takes the counts as they are.
    np.savez_compressed(
        DATA / "digits.npz",
        hidden_weights=(model.coefs_[0] / BRIGHTEST).astype(np.float32),
        hidden_biases=model.intercepts_[0].astype(np.float32),
        output_weights=model.coefs_[1].astype(np.float32),
        output_biases=model.intercepts_[1].astype(np.float32),
        x=test_x.astype(np.uint8),
        labels=test_labels.astype(np.uint8),
    )


if __name__ == "__main__":
    main()
