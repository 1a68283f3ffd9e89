"""`model.compile(jit_compile=True)`: XLA on TensorFlow and JAX, and `torch.compile` on torch."""

from conformance import Cost, Loaded, Path, Scene, Script, Subject


def load(subject: Subject) -> Loaded:
    model = subject.model
    if subject.backend == "torch":
        import torch

        # Or, after a few models, torch would quietly stop compiling Keras's functions.
        torch.compiler.reset()
        torch.compiler.set_stance("default", force_backend=_compiler(subject))
    model.compile(jit_compile=True)
    # Keras turns the compiler off, with a warning, for layers that say they cannot use it.
    return Loaded(model.predict_on_batch, via="compiled" if model.jit_compile else "not compiled")


def _compiler(scene: Scene) -> str | None:
    return "aot_eager" if scene.options.get("codegen") == "off" else None


def script(scene: Scene) -> Script:
    lines = ["model.compile(jit_compile=True)", "model.predict_on_batch(example)"]
    if scene.backend == "torch" and (compiler := _compiler(scene)):
        lines.insert(0, f'torch.compiler.set_stance("default", force_backend="{compiler}")')
    return Script(lines, "model.predict_on_batch(x)", ["torch"])


PATH = Path(
    "compiled",
    {"jax": Cost.SLOW_SIDE_EXPORT, "tensorflow": Cost.SLOW_SIDE_EXPORT, "torch": Cost.COMPILER},
    load,
    script,
    options={"codegen": ["on", "off"]},
    # Inductor's C++ compiler is most of the cost, so most layers get only torch's graph capture.
    variations={"torch": ["codegen=off"]},
    is_keras=True,
)
