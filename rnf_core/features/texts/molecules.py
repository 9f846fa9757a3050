"""Fingerprints and descriptors of molecules that are given as SMILES. They need the `molecules` extra."""

from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np
from scipy.sparse import csr_array

INSTALL_HINT = 'pip install ".[molecules]"'
_BITS = 4_096
# Those that say most about physical properties, and are quick to compute.
_DESCRIPTORS = (
    *("MolLogP", "MolWt", "TPSA", "MolMR", "HeavyAtomCount", "NumHDonors", "NumHAcceptors", "FractionCSP3"),
    *("NumRotatableBonds", "RingCount", "NumAromaticRings", "NumHeteroatoms", "BalabanJ", "HallKierAlpha"),
    *("MaxEStateIndex", "MinEStateIndex", "MaxPartialCharge", "MinPartialCharge"),
)


def is_installed() -> bool:
    return find_spec("rdkit") is not None


def describe(smiles: Sequence[str]) -> tuple[np.ndarray, csr_array]:
    """Descriptors, NaN where a text is no molecule; and the logarithms of Morgan counts."""
    from rdkit import Chem, rdBase
    from rdkit.Chem import Descriptors, rdFingerprintGenerator

    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=_BITS)
    descriptors = np.full((len(smiles), len(_DESCRIPTORS)), np.nan)
    rows, bits, counts = [], list[int](), list[int]()
    with rdBase.BlockLogs():
        for row, text in enumerate(smiles):
            if text and (molecule := Chem.MolFromSmiles(text)) is not None:
                descriptors[row] = [getattr(Descriptors, name)(molecule) for name in _DESCRIPTORS]
                found = morgan.GetCountFingerprint(molecule).GetNonzeroElements()
                rows += [row] * len(found)
                bits += found
                counts += found.values()
    fingerprints = csr_array((np.log1p(counts), (rows, bits)), (len(smiles), _BITS), dtype=np.float32)
    return np.where(np.isfinite(descriptors), descriptors, np.nan), fingerprints
