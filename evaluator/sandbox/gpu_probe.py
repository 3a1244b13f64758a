"""A detector that runs real kernels on a GPU. The GPU check runs it where detectors will run."""


def built_for(texts: list[str]) -> list[float]:
    """The major version of CUDA that torch was built for, or 0."""
    import torch

    return [int((torch.version.cuda or "0").partition(".")[0])]


def agrees_with_cpu(texts: list[str]) -> list[float]:
    """Whether the GPU computes what the CPU does, in the kinds of kernel that a transformer needs."""
    import torch

    def kernels(rows: torch.Tensor) -> torch.Tensor:
        products = rows @ rows.mT
        outer_products = torch.bmm(rows[..., :1], rows[:, :1])  # torch may send this shape to Triton
        attended = torch.nn.functional.scaled_dot_product_attention(rows, rows, rows)
        return (products + outer_products + attended).cpu()

    rows = torch.rand(2, 64, 64)
    return [torch.allclose(kernels(rows.to("cuda")), kernels(rows), rtol=0.01)]
