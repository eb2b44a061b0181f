"""``python -m bench``."""

import os

if __name__ == "__main__":
    # These slow the peers, and OpenBLAS reads them when NumPy is first imported.
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)

    from bench.cli import main

    raise SystemExit(main())
