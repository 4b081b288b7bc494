---
# Six Slurm nodes and six Mesos agents are upgraded under load. Then the matrix of faults runs, on hosts of its own.
# With MESOS_PREFIX, the agents and their master are the real ones.
scenario:
  test_sequence: [destroy, create, converge, side_effect, verify, destroy, side_effect matrix.yml]
