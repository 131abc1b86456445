"""Fit the centring and scaling of the signatures."""

import numpy as np

from appliance.recognition.match.matcher import SIGNATURE_DIMENSIONS
from appliance.recognition.match.signature import SignatureModel
from tools.training.regression import discriminants
from tools.training.samples import Person

RIDGE = 0.02  # of each channel's own variance: windows overlap, so the covariance is nearly singular


def fit_signature(people: list[Person]) -> SignatureModel:
    enrolled = np.array([person.truth.signature for person in people])
    known = np.isfinite(enrolled)
    mean = np.nansum(enrolled, 0) / np.maximum(known.sum(0), 1)
    enrolled = np.nan_to_num(enrolled - mean)
    changes = np.array(
        [
            np.nan_to_num(probe.signature - mean) - own
            for person, own in zip(people, enrolled, strict=True)
            for probe in (*person.scans, *person.expressions)
        ]
    )
    within = np.cov(changes.T)
    within += np.diag(RIDGE * within.diagonal() + 1e-6)
    projection = discriminants(np.cov(enrolled.T), within, SIGNATURE_DIMENSIONS)
    return SignatureModel(mean.astype(np.float32), np.ascontiguousarray(projection, np.float32))
