"""Reading a deflated member of a zip file with ISA-L. zlib takes 6 ms for the zeros of one dense tensor."""

import io
import struct
import zipfile
from typing import IO, Any

from isal import isal_zlib

_LOCAL_HEADER = struct.Struct("<26x2H")
"""It ends in the lengths of the member's name and extra field, which its data follows."""
_CHUNK_BYTES = 1 << 16
_INFLATE_ERROR: Any = isal_zlib.error


class Inflating(io.RawIOBase):
    """The bytes of the member `info` of the zip `file`."""

    def __init__(self, file: IO[bytes], info: zipfile.ZipInfo) -> None:
        file.seek(info.header_offset)
        file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), io.SEEK_CUR)
        self._file, self._info = file, info
        self._inflater: Any = isal_zlib.decompressobj(-isal_zlib.MAX_WBITS)
        self._size = self._checksum = 0

    def readable(self) -> bool:
        """Always."""
        return True

    def readinto(self, buffer: Any) -> int:
        """Fill some of `buffer`, and return how much: none at the member's end."""
        data = b""
        while not (data or self._inflater.eof):
            packed = self._inflater.unconsumed_tail or self._file.read(_CHUNK_BYTES)
            try:
                data = self._inflater.decompress(packed, len(buffer))
            except _INFLATE_ERROR as error:
                raise zipfile.BadZipFile(error) from error
            if not (packed or data):
                raise EOFError("it is cut off")
        self._size += len(data)
        self._checksum = isal_zlib.crc32(data, self._checksum)
        if self._size >= self._info.file_size and self._checksum != self._info.CRC:
            raise zipfile.BadZipFile(f"the checksum of {self._info.filename} is wrong")
        buffer[: len(data)] = data
        return len(data)
