# REQUIRES: torch
# RUN: tilec %S/Inputs/functions.tile --target cpu -o %t.so
# RUN: %torch_python %s %t.so cpu
# RUN: env TILEC_TORCH_INTERNALS=0 %torch_python %s Functions Ops.test_eager %t.so cpu
"""Functions and ops on PyTorch tensors. The bundle runs this too, with the device `cuda`."""

import contextlib
import importlib.util
import io
import os
import sys
import threading
import unittest

import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import tilec
from tilec import frameworks, internals

DEVICE, PATH = sys.argv.pop(), sys.argv.pop()
lib = tilec.load(PATH)
affine, normalise, accumulate, chunk_sums, count, negate_codes = (
    tilec.torch_op(getattr(lib, name))
    for name in ("affine", "normalise", "accumulate", "chunk_sums", "count", "negate_codes")
)
on_gpu = unittest.skipIf(DEVICE == "cpu", "needs a GPU")


def having(module):
    return unittest.skipUnless(importlib.util.find_spec(module), f"needs {module}")


def normal(*shape):
    return torch.randn(shape, device=DEVICE)


def model(x, total):
    y, norm = normalise(affine(x.sin(), None, 2.0).flatten())
    torch.ops.tilec.accumulate(total, y, 3)
    return y + norm


def plain_model(x, total):
    z = (2 * x.sin()).flatten()
    total += 3 * z / z.norm()
    return z / z.norm() + z.norm()


class Case(unittest.TestCase):
    def assert_like_plain(self, run, rows):
        x, total = normal(rows, 50), normal(rows * 50)
        expected_total = total.clone()
        assert_close(run(x, total), plain_model(x, expected_total))
        assert_close(total, expected_total)


class Functions(Case):
    def test_views_with_no_copy(self):
        x, around = normal(5, 3).bfloat16().T, torch.zeros(3, 12, device=DEVICE).bfloat16()
        y = around[:, 2::2]
        self.assertIs(lib.affine(x, None, y, 2), y)
        assert_close(around[:, 2::2], 2 * x)

    def test_outputs(self):
        x = torch.nn.Parameter(normal(1000))
        y, norm = lib.normalise(x)
        self.assertIs(type(y), torch.Tensor)
        assert_close((y, norm), (x / x.norm(), x.norm()))

    def test_outputs_are_ordinary_tensors(self):
        self.assertEqual(internals.are_known(), "TILEC_TORCH_INTERNALS" not in os.environ)
        for rows in (3, 0):
            y, plain = lib.affine(normal(rows, 5), scale=2), torch.empty(rows, 5, device=DEVICE)
            self.assertEqual((y.stride(), y.device, y._base), (plain.stride(), plain.device, None))
            self.assertEqual(torch._C._dispatch_keys(y), torch._C._dispatch_keys(plain))
            y.resize_(1000)
        with torch.inference_mode():
            self.assertTrue(lib.affine(normal(3, 5), scale=2).is_inference())

    def test_outputs_and_workspace_are_freed(self):
        x = normal(1000)
        y = lib.normalise(x)[0]
        self.assertEqual((y._use_count(), sys.getrefcount(y)), (1, 2))
        if DEVICE != "cpu":
            held = torch.cuda.memory_allocated()
            lib.normalise(x)
            self.assertEqual(torch.cuda.memory_allocated(), held)

    def test_an_output_too_large_to_allocate(self):
        huge = normal(1, 1).expand(1 << 25, 1 << 25)
        self.assertRaisesRegex(RuntimeError, "allocate", lib.affine, huge, scale=2)

    def test_four_bit_pairs(self):
        codes = torch.tensor([[0x21, 0x43]], dtype=torch.uint8, device=DEVICE)
        assert_close(lib.negate_codes(codes.view(torch.float4_e2m1fn_x2))[0], codes ^ 0x88)

    def test_releases_without_the_c_table(self):
        class Old(torch.Tensor):
            __dlpack_c_exchange_api__ = None

        self.assertIsNone(frameworks.of_type(Old).exchange)
        x = normal(1000)
        assert_close(lib.normalise(x.as_subclass(Old))[0].as_subclass(torch.Tensor), x / x.norm())

    def test_errors(self):
        self.assertRaisesRegex(
            tilec.ArgumentError, "has type f64", lib.normalise, normal(3).double()
        )
        negated = torch.complex(normal(3), normal(3)).conj().imag
        self.assertRaisesRegex(TypeError, "negation", lib.affine, negated[:, None], None, None, 1)
        for x in (normal(3).to_sparse(), torch.empty(3, device="meta"), negated):
            self.assertRaisesRegex(TypeError, r"'x' cannot be used.*\Z", lib.normalise, x)

    @on_gpu
    def test_current_stream(self):
        x, stream = torch.zeros(1000, device=DEVICE), torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            # The first time loads code and allocates memory, either of which may wait.
            for step in (1, 2):
                torch.cuda._sleep(200_000_000)
                x += 1
                norm = lib.normalise(x)[1]
                self.assertTrue(step == 1 or not stream.query())
                self.assertAlmostEqual(norm.item(), step * 1000**0.5, places=3)


class Ops(Case):
    def test_eager(self):
        self.assert_like_plain(model, 7)

    def test_large_u64_and_trailing_optional(self):
        seeded, x = tilec.torch_op(lib.seeded), torch.ones(2, dtype=torch.int64, device=DEVICE)
        for op in seeded, torch.compile(lambda *given: seeded(*given), fullgraph=True):
            self.assertEqual(op(x, 1 << 62).tolist(), [2, 2])
            self.assertEqual(op(x, -1, None).tolist(), [4, 4])
            self.assertEqual(op(x, -1, x).tolist(), [5, 5])

    def test_opcheck(self):
        codes = torch.ones(3, 4, dtype=torch.uint8, device=DEVICE)
        z = torch.zeros(2, dtype=torch.int32, device=DEVICE)
        for op, arguments in (
            (affine, (normal(3, 5).bfloat16(), normal(5).bfloat16(), 2.0)),
            (normalise, (normal(300),)),
            (accumulate, (normal(9), normal(9), 2)),
            (chunk_sums, (normal(10),)),
            (chunk_sums, (normal(100),)),
            (count, (normal(8), 2, z)),
            (negate_codes, (codes,)),
        ):
            with self.subTest(op=op):
                torch.library.opcheck(op, arguments)

    def test_compiled_once_for_all_sizes(self):
        torch.compiler.reset()
        compiled = torch.compile(model, fullgraph=True, dynamic=True)
        self.assert_like_plain(compiled, 7)
        with torch.compiler.set_stance("fail_on_recompile"):
            self.assert_like_plain(compiled, 9)

    def test_export(self):
        class Module(torch.nn.Module):
            def forward(self, x):
                return affine(x, None, 2.0) + torch.ops.tilec.affine(x, None, 3.0)

        x, file = normal(3, 5), io.BytesIO()
        torch.export.save(torch.export.export(Module(), (x,)), file)
        file.seek(0)
        assert_close(torch.export.load(file).module()(x), 5 * x)

    def test_names(self):
        self.assertIs(tilec.torch_op(lib.affine), torch.ops.tilec.affine.default)
        self.assertIs(tilec.torch_op(lib.affine, "mine::f"), torch.ops.mine.f.default)
        self.assertRaisesRegex(ValueError, "already", tilec.torch_op, lib.count, "mine::f")

    @on_gpu
    def test_replayed_graph(self):
        x, total, graph = normal(7, 50), normal(350), torch.cuda.CUDAGraph()
        model(x, total)
        with torch.cuda.graph(graph):
            y = model(x, total)

        def replay(new_x, new_total):
            x.copy_(new_x)
            total.copy_(new_total)
            graph.replay()
            new_total.copy_(total)
            return y

        for _ in range(3):
            self.assert_like_plain(replay, 7)

    @on_gpu
    def test_graphs_of_torch_compile(self):
        torch.compiler.reset()
        counters = torch._dynamo.utils.counters
        compiled = torch.compile(lambda x: normalise(x.sin())[0] + 1, mode="reduce-overhead")
        for _ in range(4):
            x = normal(3000)
            assert_close(compiled(x), x.sin() / x.sin().norm() + 1)
        self.assertEqual(counters["inductor"]["cudagraph_skips"], 0)


class Shortcuts(unittest.TestCase):
    """An op skips the dispatcher only when that would do nothing but call its kernel."""

    def setUp(self):
        self.op = tilec.torch_op(lib.affine, f"shortcuts::{self._testMethodName}")
        self.x = normal(3, 5)

    def test_plain_calls_take_it(self):
        def is_dispatched(op=self.op):
            # Only the dispatcher turns an int into the float that the schema asks for.
            seen = []
            sys.setprofile(lambda frame, *_: seen.append(frame.f_locals.get("arguments")))
            op(weight, None, 2)
            sys.setprofile(None)
            return type(next(filter(None, seen))[-1]) is float

        weight = torch.nn.Parameter(self.x)
        self.assertTrue(is_dispatched())
        for mode in (torch.no_grad, torch.inference_mode):
            with mode():
                self.assertFalse(is_dispatched())
        weight.requires_grad = False
        self.assertFalse(is_dispatched() or is_dispatched(self.op.overloadpacket))

    def test_modes_see_the_op(self):
        seen = []

        def note(self, op, types, args=(), kwargs=None):
            seen.append(op)
            return op(*args, **kwargs or {})

        class Dispatches(TorchDispatchMode):
            __torch_dispatch__ = note

        class Calls(torch.overrides.TorchFunctionMode):
            __torch_function__ = note

        def call_under(mode):
            with mode:
                self.op(self.x, None, 2.0)

        for mode in (contextlib.nullcontext(), Dispatches(), Calls()):
            call_under(mode)
        thread = threading.Thread(target=call_under, args=(Dispatches(),))
        thread.start()
        thread.join()
        self.assertEqual(seen.count(self.op), 3)

    def test_the_profiler_sees_the_op(self):
        with torch.autograd.profiler.profile() as profile:
            self.op(self.x, None, 2.0)
        self.assertIn(self.op.name(), [event.name for event in profile.function_events])

    def test_gradients(self):
        torch.library.register_autograd(self.op.name(), lambda _, grad: (2 * grad, None, None))
        self.op(self.x.requires_grad_(), None, 2.0).sum().backward()
        assert_close(self.x.grad, torch.full_like(self.x, 2))

    def test_autocast(self):
        torch.library.register_autocast(self.op.name(), DEVICE, torch.bfloat16)
        self.assertEqual(self.op(self.x, None, 2.0).dtype, torch.float32)
        with torch.autocast(DEVICE):
            self.assertEqual(self.op(self.x, None, 2.0).dtype, torch.bfloat16)

    def test_a_kernel_registered_later(self):
        assert_close(self.op(self.x, None, 2.0), 2 * self.x)
        torch.library.register_kernel(self.op.name(), DEVICE, lambda x, bias, scale: -x)
        assert_close(self.op(self.x, None, 2.0), -self.x)

    def test_any_kernel_that_comes_first(self):
        libraries = []
        for key in (
            "Autograd",
            "CompositeExplicitAutogradNonFunctional",
            "CompositeExplicitAutograd",
        ):
            op = tilec.torch_op(lib.affine, f"shortcuts::{key}")
            assert_close(op(self.x, None, 2.0), 2 * self.x)
            libraries.append(torch.library.Library("shortcuts", "FRAGMENT"))
            libraries[-1].impl(key, lambda x, bias, scale: -x, key, allow_override=True)
            assert_close(op(self.x, None, 2.0), -self.x)

    def test_operands_that_are_not_plain(self):
        assert_close(self.op(torch.complex(self.x, self.x).conj().imag, None, 2.0), -2 * self.x)
        assert_close(self.op(self.x, bias=None, scale=2.0), 2 * self.x)
        assert_close(torch.vmap(self.op, (0, None, None))(self.x[None], None, 2.0)[0], 2 * self.x)
        self.assertTrue(self.op(self.x.to("meta"), None, 2.0).is_meta)
        for wrong in ((self.x, None), (self.x, None, "2"), (self.x.cpu().numpy(), None, 2.0)):
            self.assertRaisesRegex(RuntimeError, "Declaration", self.op, *wrong)

    def test_a_written_tensor_gets_a_new_version(self):
        total = normal(9)
        version = total._version
        accumulate(total, normal(9), 1)
        self.assertGreater(total._version, version)


@on_gpu
class OtherFrameworks(unittest.TestCase):
    @having("cupy")
    def test_cupy(self):
        import cupy

        with cupy.cuda.Stream(non_blocking=True):
            self.assertEqual(lib.normalise(cupy.ones(1024, "f4"))[0].sum().item(), 32)

    @having("jax")
    def test_jax(self):
        import jax.numpy

        self.assertEqual(lib.normalise(jax.numpy.ones(1024, "float32"))[0].sum().item(), 32)

    @having("tvm_ffi")
    def test_tvm_ffi(self):
        import tvm_ffi

        x, y, norm = normal(1000), normal(1000), normal()
        tvm_ffi.load_module(PATH).normalise(x, y, norm)
        assert_close(y, x / x.norm())


unittest.main(verbosity=2)
