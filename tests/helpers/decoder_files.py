"""Write the layouts that pstrain only reads: binary model definitions, and other sendumps."""

import numpy as np


def binary_mdef(model, order="<"):
    """The search tree is left out, since only the decoder uses it."""
    sequences, sequence_of_row = np.unique(model.senones, axis=0, return_inverse=True)
    sizes = [model.n_phone, len(model.tmat), model.n_state, model.n_ci_senone, model.n_senone]
    sizes += [model.n_tmat, len(sequences), 3, 0, model.phone_index["SIL"]]
    names = "".join(f"{phone}\0" for phone in model.phones).encode()
    rows = np.zeros(len(model.tmat), [("ids", f"{order}i4", 2), ("info", "u1", 4)])
    rows["ids"] = np.column_stack([sequence_of_row.ravel(), model.tmat])
    rows["info"][: model.n_phone, 0] = model.is_filler
    triphones = model.triphones[model.n_phone :]
    rows["info"][model.n_phone :, 0] = ["ibes".index("beis"[at]) for at in triphones[:, 3]]
    rows["info"][model.n_phone :, 1:] = triphones[:, :3]
    return b"".join(
        [
            b"BMDF" if order == "<" else b"FDMB",
            np.array([1, 0, *sizes], f"{order}i4").tobytes(),
            names + b"\0" * (-len(names) % 4),
            rows.tobytes(),
            np.array(sequences.size, f"{order}i4").tobytes(),
            sequences.astype(f"{order}u2").tobytes(),
        ]
    )


def sendump(stored, order="<", clusters=None):
    """`stored` is (n_stream, n_density, n_senone): bytes, or indices into the 16 `clusters`."""
    n_stream, n_density, n_senone = stored.shape
    records = ["title", "description", f"feature_count {n_stream}"]
    if clusters is None:
        body = np.array([n_density, n_senone], f"{order}i4").tobytes() + stored.tobytes()
    else:
        records += [f"mixture_count {n_density}", f"model_count {n_senone}"]
        records += ["cluster_count 15", "cluster_bits 4"]
        even = np.pad(stored, [(0, 0), (0, 0), (0, n_senone % 2)])
        body = clusters.tobytes() + (even[..., ::2] + 16 * even[..., 1::2]).tobytes()
    texts = [record.encode() + b"\0" for record in records] + [b""]
    return b"".join(np.array(len(text), f"{order}i4").tobytes() + text for text in texts) + body
