"""Text in, score out: the detector protocol, the Hub adapter and the built-in detectors."""

import os

# On a GPU, torch would send some products to Triton, which needs a compiler, and transformers would fetch kernels from
# the Hub, which needs the network. They must be told before they are imported.
ONLY_INSTALLED_KERNELS = {"TORCH_DISABLE_NATIVE_JIT": "1", "USE_HUB_KERNELS": "NO"}
for _name, _value in ONLY_INSTALLED_KERNELS.items():
    os.environ.setdefault(_name, _value)
