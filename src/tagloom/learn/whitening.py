"""Partial PCA whitening, which scales down the principal axes with the most variance."""

import numpy as np
from scipy.linalg import eigh
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

MOST_EXACT = 1024  # for wider rows, finding every axis would take seconds


def whitening_map(rows: np.ndarray, power: float, width: int) -> list[np.ndarray]:
    """Return a mean and a projection onto `width` axes, each scaled by its variance ** -power.

    The mean is shrunk toward zero and a constant is added to the variances. Both corrections are larger
    when there are few rows.
    """
    rows = rows.astype(np.float32)
    mean = (rows.sum(axis=0, dtype=float) / (len(rows) + 10)).astype(np.float32)
    rows -= mean
    with threadpool_limits(1):  # clustering follows, which would magnify any difference in rounding
        if rows.shape[1] <= MOST_EXACT:
            variances, axes = eigh((rows.T @ rows).astype(float) / len(rows), driver="evd")
            usual = variances.mean()
        else:
            _, values, largest = randomized_svd(rows, width, n_iter=3, random_state=0)
            variances, axes = values[::-1] ** 2 / len(rows), largest[::-1].T
            usual = np.square(rows).mean(dtype=float)
    variances = variances.clip(0) + (0.05 + rows.shape[1] / len(rows)) * usual + 1e-12
    return [mean, (axes * variances**-power)[:, -width:].astype(np.float32)]
