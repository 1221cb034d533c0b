"""`lanewise hipconfig`: where the folder is that stands in for ROCm."""

import shlex
import sys

import click

_INSTRUCTIONS = """\
This folder stands in for ROCm, with HIP {version}:

    {folder}

For Makefiles and CMake projects to find it:

    export ROCM_PATH={folder}
    export HIP_PATH=$ROCM_PATH PATH=$ROCM_PATH/bin:$PATH"""


@click.command()
@click.option("--rocmpath", "-R", "--path", "-p", "asked", flag_value="folder", help="Print the folder.")
@click.option("--hipclangpath", "-l", "asked", flag_value="clang", help="Print the folder that has clang++.")
@click.option(
    "--cpp_config", "-C", "asked", flag_value="flags", help="Print the flags that g++ needs for HIP's headers."
)
@click.option("--platform", "-P", "asked", flag_value="platform", help="Print amd.")
@click.option("--compiler", "-c", "asked", flag_value="compiler", help="Print clang.")
@click.option("--runtime", "-r", "asked", flag_value="runtime", help="Print rocclr.")
@click.option("--version", "-v", "asked", flag_value="version", help="Print the version of HIP.")
@click.option("--full", "-f", "--check", "--newline", "-n", is_flag=True, expose_value=False, hidden=True)
def hipconfig(asked: str | None) -> None:
    """Say where the folder is that stands in for ROCm."""
    from lanewise.hosts.hip import toolkit

    answers = {"platform": "amd", "compiler": "clang", "runtime": "rocclr", "version": toolkit.version()}
    if asked not in answers:
        folder = toolkit.folder()
        answers |= {"folder": str(folder), "clang": f"{folder}/llvm/bin"}
        answers["flags"] = f"-D__HIP_PLATFORM_AMD__ -I{folder}/include"
    if asked:
        print(answers[asked], end="\n" * sys.stdout.isatty())  # CMake would keep the newline.
    else:
        print(_INSTRUCTIONS.format(folder=shlex.quote(answers["folder"]), version=answers["version"]))
