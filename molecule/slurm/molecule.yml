---
# Real Slurm 22.05 and 24.11, on hosts whose minors are out of order.
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, side_effect, verify, idempotence, destroy]
