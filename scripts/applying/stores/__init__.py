"""A state store of each kind: an emulator where there is one, and otherwise a stand-in."""

from applying.stores.azurerm import Azure
from applying.stores.base import Store
from applying.stores.cloud import Cloud, Remote
from applying.stores.gcs import Gcs
from applying.stores.http import Http
from applying.stores.local import Local
from applying.stores.s3 import S3, S3WithLockFile, S3WithoutLock, S3WithTable

__all__ = ["STORES", "VARIANTS", "Local", "S3WithoutLock", "Store"]

# One for each way of locking and writing.
STORES: list[type[Store]] = [Local, S3, Gcs, Azure, Http, Cloud]

# Other settings for the same code.
VARIANTS: list[type[Store]] = [S3WithLockFile, S3WithTable, Remote]
