"""Stands in for SGLang's kernels, which are packaged only for CUDA.

On a CPU without AMX, SGLang imports their names but computes with plain PyTorch.
So every name is here, in any submodule, and calling one is an error.
"""

import sys
from importlib.machinery import ModuleSpec


def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)

    def kernel(*_, **__):
        raise NotImplementedError(f"sgl_kernel.{name} has no stand-in")

    return kernel


class Submodules:
    def find_spec(self, name, *_):
        # Without scalar_type, SGLang takes a substitute of its own.
        if name.startswith("sgl_kernel.") and name != "sgl_kernel.scalar_type":
            return ModuleSpec(name, self, is_package=True)

    def create_module(self, _):
        return None

    def exec_module(self, module):
        module.__getattr__ = __getattr__


sys.meta_path.append(Submodules())
