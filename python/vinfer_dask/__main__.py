import sys

from vinfer_dask.command import main

sys.exit(main())
