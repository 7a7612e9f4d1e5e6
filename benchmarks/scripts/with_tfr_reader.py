"""Usage: with_tfr_reader.py JOB PATH"""

import sys

from tfr_reader import example
from tfr_reader.cython.indexer import TFRecordFileReader


def count(reader: TFRecordFileReader) -> None:
    print(len(reader))


def jsonl(reader: TFRecordFileReader) -> None:
    import base64
    import json

    def spelt(value: bytes) -> object:
        try:
            return value.decode()
        except UnicodeDecodeError:
            return {"b64": base64.b64encode(value).decode()}

    for number in range(len(reader)):
        print(json.dumps(example.decode(reader.get_example(number)).as_dict, default=spelt))


def random_access(reader: TFRecordFileReader) -> None:
    from random_access import report

    report(len(reader), lambda number: example.decode(reader.get_example(number)).as_dict)


if __name__ == "__main__":
    globals()[sys.argv[1]](TFRecordFileReader(sys.argv[2], False))
