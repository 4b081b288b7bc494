---
# On real Slurm under a stream of jobs, two of three nodes fall ill. One is repaired, and the other stays out.
scenario:
  test_sequence: [destroy, create, converge, side_effect, verify, destroy]
