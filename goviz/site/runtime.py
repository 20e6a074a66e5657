"""onnxruntime-web, which runs a network on a student's drawing. It is fetched once, and checked at every use."""

import gzip
import tarfile

import pooch

from goviz import GovizError
from goviz.datasets.cache import downloads_folder
from goviz.figures.storing import Write

PACKAGE = "onnxruntime-web-1.31.1.tgz"
URL = f"https://registry.npmjs.org/onnxruntime-web/-/{PACKAGE}"
SHA256 = "bdccdb9fbb9ab537247c0c734e9b1d2b1b338b4f2a09faa58f0dc1cfa27c312c"
SCRIPT, BINARY = "package/dist/ort.wasm.bundle.min.mjs", "package/dist/ort-wasm-simd-threaded.wasm"


def write_runtime(write: Write) -> None:
    """Under plain endings, since not every server knows the types of .mjs and .wasm."""
    pooch.get_logger().setLevel("WARNING")
    try:
        path = pooch.retrieve(URL, f"sha256:{SHA256}", PACKAGE, downloads_folder())
    except (OSError, ValueError) as error:
        cause = "it is not the expected file" if isinstance(error, ValueError) else type(error).__name__
        raise GovizError(
            f"onnxruntime-web could not be fetched ({cause}), so students cannot draw. The rest works. "
            f"Build again online, or put {URL} in {downloads_folder()} first."
        ) from error
    with tarfile.open(path, "r|gz") as archive:
        contents = {
            each.name: file.read()
            for each in archive
            if each.name in (SCRIPT, BINARY) and (file := archive.extractfile(each))
        }
    write("runtime/script.js", contents[SCRIPT])
    write("runtime/wasm.bin", gzip.compress(contents[BINARY], 6, mtime=0))
