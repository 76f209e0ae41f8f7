"""Pretrained speech encoders: their export to ONNX, and the phoneme embedder.

`export` writes an encoder as the front end of an acoustic model. It needs the optional libraries of
`pstrain[encoder]`, which do not include torch.

An embedder gives phone posteriors for pronunciation scoring. It is an encoder followed by a small
trained output layer, called its head. Training one needs `pstrain[neural]`, which includes torch.
"""
