"""Every file of an export, whatever its kind."""

from hwneuron.codegen.c import c_bundle
from hwneuron.codegen.job import Bundle, Job
from hwneuron.codegen.memory_files import memory_bundle
from hwneuron.codegen.verilog import verilog_bundle

_WRITERS = {"verilog": verilog_bundle, "c": c_bundle, "mem": memory_bundle}


def make_bundle(job: Job) -> Bundle:
    bundle, reference = _WRITERS[job.settings.to](job), job.design.reference
    if reference.input_offset is not None and reference.input_gain is not None:
        pairs = zip(reference.input_offset.tolist(), reference.input_gain.tolist(), strict=True)
        rows = "".join(f"{at},{offset!r},{gain!r}\n" for at, (offset, gain) in enumerate(pairs))
        bundle.pages["input_scaling.csv"] = "input,offset,gain\n" + rows
    return bundle
