"""The imaging radar for hundreds of scenes at once, fast enough on a GPU to draw every training batch anew.

`packing` turns layouts into tensors on the CPU. The rest runs on the device, in shapes that never change
and without waiting for it, so that it can be part of a CUDA graph.
"""
