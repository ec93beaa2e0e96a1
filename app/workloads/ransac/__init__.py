"""Fitting a polynomial through outliers, by random sample consensus."""

from app.workloads.ransac.workload import Ransac

WORKLOAD = Ransac()
