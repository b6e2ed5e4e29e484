"""Compiles every kernel for one instruction set, once for each machine, and loads the result."""

import ctypes
import hashlib
import os
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import platformdirs
from llvmlite import ir

from hwneuron.errors import HwNeuronError
from hwneuron.files import replacing
from hwneuron.kernels.driver import emit_driver
from hwneuron.kernels.elementwise import emit_elementwise
from hwneuron.kernels.interpreter import emit_interpreters
from hwneuron.kernels.isa import Isa
from hwneuron.kernels.matrices import emit_matrices
from hwneuron.kernels.stepwise import emit_steppers
from hwneuron.kernels.tile import emit_tiles

_DIGEST_BYTES = 32
_COMPILING = threading.Lock()


def target_machine(isa: Isa, triple: str) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    features = ",".join(f"+{feature}" for feature in isa.features)
    return llvm.Target.from_triple(triple).create_target_machine(isa.cpu, features, opt=2, jit=True)


def optimised_module(isa: Isa, machine: Any) -> Any:
    source = ir.Module()
    source.triple, source.data_layout = machine.triple, str(machine.target_data)
    stages = emit_elementwise, emit_tiles, emit_steppers, emit_interpreters, emit_matrices
    for emit in (emit_driver, *stages):
        emit(source, isa)
    module = llvm.parse_assembly(str(source), llvm.create_context())
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=1)
    # The code is vectorised and unrolled already.
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return module


def cache_folder() -> Path:
    return Path(os.environ.get("HWNEURON_CACHE") or platformdirs.user_cache_dir("hwneuron"))


def _object_code(isa: Isa, machine: Any) -> bytes:
    """The compiled kernels. The cache is keyed by all the source that goes into them."""
    package = Path(__file__).parent.parent
    key = hashlib.sha256(repr((isa, machine.triple, llvm.llvm_version_info)).encode())
    for source in sorted([*package.glob("kernels/*.py"), *package.glob("arithmetic/*.py")]):
        key.update(source.read_bytes())
    path = cache_folder() / f"{isa.name}-{key.hexdigest()[:24]}.bin"
    with suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[_DIGEST_BYTES:]).digest() == stored[:_DIGEST_BYTES]:
            return stored[_DIGEST_BYTES:]
    code: bytes = machine.emit_object(optimised_module(isa, machine))
    with suppress(OSError, HwNeuronError):  # with nowhere to write, each process compiles
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(hashlib.sha256(code).digest() + code)
    return code


class Library:
    """The loaded kernels. Their addresses are valid for as long as this object lives."""

    def __init__(self, isa: Isa) -> None:
        self.isa = isa
        machine = target_machine(isa, llvm.get_process_triple())
        code = _object_code(isa, machine)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        self.address = cache(engine.get_function_address)
        # CFUNCTYPE releases the GIL for the call.
        array, pointer = ctypes.py_object, ctypes.c_char_p
        run = self.address("run")
        self.run_alone = ctypes.CFUNCTYPE(ctypes.c_int64, pointer, array, array, pointer)(run)
        self.run_shared = ctypes.CFUNCTYPE(ctypes.c_int64, pointer, array, array, array)(run)


@cache
def _library(isa: Isa) -> Library:
    return Library(isa)


def load_library(isa: Isa) -> Library:
    with _COMPILING:  # threads that start together would each compile their own
        return _library(isa)
