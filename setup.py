"""Package metaclassify, with the demo's pictures as ``metaclassify.data``."""

import re
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.sdist import sdist


def read(name: str) -> str:
    return (Path(__file__).parent / name).read_text(encoding="utf-8")


class WholeSdist(sdist):
    """Adds requirements.txt, which this script reads, and what the manual and the tests need."""

    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        patterns = ["requirements.txt", "CHANGELOG.rst", "bin/*", "docs/*"]
        patterns += [
            "benchmarks/**/*.py",
            "benchmarks/**/*.toml",
            "benchmarks/**/*.txt",
            "tests/**/*.py",
            "tests/**/*.json",
            "tests/**/*.xz",
        ]
        more = {str(path) for pattern in patterns for path in Path().glob(pattern)}
        super().make_release_tree(base_dir, sorted({*files, *more}))


setup(
    name="metaclassify",
    version=re.findall(r'__version__ = "(.+)"', read("metaclassify/__init__.py"))[0],
    description="Label photos from their pixels, their tags, and other photos with similar tags",
    long_description=read("README.rst"),
    long_description_content_type="text/x-rst",
    license="MIT",
    license_files=["LICENSE"],
    keywords=[
        "image annotation",
        "multi-label classification",
        "photo keywords",
        "XMP",
        "Keras",
        "CLIP",
    ],
    classifiers=[
        "Development Status :: 5 - Production/Stable",
        "Environment :: Console",
        "Intended Audience :: Developers",
        "Intended Audience :: End Users/Desktop",
        "Intended Audience :: Science/Research",
        "Operating System :: POSIX :: Linux",
        "Programming Language :: Python :: 3 :: Only",
        "Programming Language :: Python :: 3.14",
        "Topic :: Multimedia :: Graphics",
        "Topic :: Scientific/Engineering :: Artificial Intelligence",
        "Topic :: Scientific/Engineering :: Image Recognition",
    ],
    python_requires=">=3.14",
    packages=[*find_packages(include=["metaclassify", "metaclassify.*"]), "metaclassify.data"],
    package_dir={"metaclassify.data": "data"},
    package_data={
        "": [
            "*.css",
            "*.html",
            "*.js",
            "*.rst",
            "*.toml",
            "grids/*.toml",
            "*.txt",
            "*.typed",
            "*.zip",
        ]
    },
    install_requires=read("requirements.txt").split(),
    extras_require={
        "classic": ["opencv-python-headless>=5.1.0", "scikit-image>=0.26.0"],
        "cluster": ["distributed>=2027.1.0"],
        "parquet": ["pyarrow>=27.0.0"],
        "skos": ["rdflib>=7.6.0"],
        "vectors": ["gensim>=4.4.0"],  # Until it has a wheel, bin/install-gensim builds it.
        "dev": [
            "metaclassify[classic,cluster,parquet,skos]",
            "build",
            "hypothesis",
            "import-linter",
            "mypy",
            "pandas",
            "pytest",
            "pytest-xdist",
            "ruff",
            "selenium",
            "sphinx>=9.2.0",
            "tifffile",
        ],
    },
    cmdclass={"sdist": WholeSdist},
    entry_points={"console_scripts": ["metaclassify = metaclassify.cli.main:run"]},
)
