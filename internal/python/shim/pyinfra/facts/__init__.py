"""Each module here is made when it is imported; see brine_shim.deploy."""
