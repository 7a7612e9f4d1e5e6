"""The function that the scale run gives to --map."""

import zlib


def summarise(record):
    if record["label"][0] == 0:
        return None
    return {"id": record["id"], "label": record["label"], "crc": zlib.crc32(record["blob"][0])}
