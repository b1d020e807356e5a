"""How loops use memory: strides, footprints, reuse and cache traffic."""
