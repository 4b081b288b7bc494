---
# Stock Mesos 1.11.0 in four layouts: the stand-in, or the real build that MESOS_PREFIX names.
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, side_effect, verify, idempotence, destroy]
