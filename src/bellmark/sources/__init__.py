"""Where experience comes from: models, simulators, environments and logs."""
