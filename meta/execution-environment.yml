---
version: 1
dependencies:
  system: meta/bindep.txt
