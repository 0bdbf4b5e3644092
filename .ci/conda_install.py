"""conda_install.py PLATFORM FOLDER PACKAGE...: conda-forge's packages for another system."""

import asyncio
import sys

import rattler

# What the packages may assume of each system
SYSTEM_VERSIONS = {"__osx": "14", "__win": "10"}


async def main(platform: str, folder: str, *packages: str) -> None:
    subdir = rattler.Platform(platform)
    systems = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in SYSTEM_VERSIONS.items()
    ]
    records = await rattler.solve(
        ["conda-forge"], packages, platforms=[subdir, "noarch"], virtual_packages=systems
    )
    await rattler.install(records, folder, platform=subdir, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
