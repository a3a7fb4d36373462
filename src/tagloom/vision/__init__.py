"""Segmentation and descriptors, as plain functions on arrays."""
