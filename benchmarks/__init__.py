"""Measurements that `make bench` writes into the docs."""
