---
scenario:
  test_sequence: [create, prepare, converge, idempotence, verify, side_effect, verify, idempotence, destroy]
