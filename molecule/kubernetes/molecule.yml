---
# Four Kubernetes nodes are upgraded under load. Someone else has cordoned one of them, and the first controller is
# killed in mid-change. The cluster is real, and the device plugin is a stand-in.
scenario:
  test_sequence: [destroy, create, converge, side_effect, verify, destroy]
