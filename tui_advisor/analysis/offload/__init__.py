"""Offload modelling: what each loop would gain on a GPU. docs/offload.md explains the terms."""
