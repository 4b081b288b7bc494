"""Importing this first spares a module two costs of every run on a host.

A module arrives as a zip file of sources, and zipimport compiles each of them twice: once only to learn its name.
The garbage collector walks all that Ansible has imported, again and again, and several times more at the exit.
"""

import atexit
import gc
import os
import sys
import zipimport


class _Importer(zipimport.zipimporter):
    def get_filename(self, fullname: str) -> str:
        stem = os.path.join(self.archive, self.prefix, fullname.rpartition(".")[2])
        return os.path.join(stem, "__init__.py") if self.is_package(fullname) else f"{stem}.py"


def _importer(path: str) -> _Importer:
    if "/gpufleet/nvidia/plugins/module_utils/" not in path:
        raise ImportError(path)
    return _Importer(path)


sys.path_hooks.insert(0, _importer)
if hasattr(gc, "freeze"):  # from Python 3.7
    gc.freeze()
    atexit.register(gc.freeze)
