//! The OpenCL programs of the corpus, and where each comes from.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use regex::bytes::Regex;

use crate::process::output_of;

pub struct Source {
    pub name: String,
    pub text: String,
    pub flags: Vec<String>,
}

/// Unpacks the packages under `debs`, where they are not there yet.
pub fn all(debs: &Path) -> Result<Vec<Source>> {
    let groups =
        [hashcat(debs)?, darktable(debs)?, ufo(debs)?, clblast(debs)?, pyopencl(debs)?, libclc()];
    Ok(groups.into_iter().flatten().collect())
}

fn unpack(debs: &Path, package: &str) -> Result<PathBuf> {
    let root = debs.join(package);
    if !root.exists() {
        fs::create_dir_all(debs)?;
        let scratch = tempfile::tempdir_in(debs)?;
        output_of(Command::new("apt-get").args(["download", package]).current_dir(&scratch))
            .context("try `apt-get update`")?;
        let archive = fs::read_dir(&scratch)?.next().context("nothing was downloaded")??.path();
        output_of(Command::new("dpkg").arg("-x").arg(archive).arg(scratch.path().join("root")))?;
        fs::rename(scratch.path().join("root"), &root)?;
    }
    Ok(root)
}

fn defines(list: &str) -> impl Iterator<Item = String> {
    list.split_whitespace().map(|define| format!("-D{define}"))
}

/// One program for each of the `.cl` files in `folder` that `names` lists.
fn files(group: &str, folder: &Path, names: &str, macros: &str) -> Vec<Source> {
    let source = |name: &str| Source {
        name: format!("{group}-{}", name.trim_end_matches("-optimized").trim_end_matches("-pure")),
        text: format!("#include \"{}/{name}.cl\"\n", folder.display()),
        flags: defines(macros)
            .chain([
                format!("-I{}", folder.display()),
                format!("-DINCLUDE_PATH={}", folder.display()),
            ])
            .collect(),
    };
    names.split_whitespace().map(source).collect()
}

/// Password hashing: integer and bit work, byte shuffles, big switches.
fn hashcat(debs: &Path) -> Result<Vec<Source>> {
    let names = "m00000_a3-optimized m00100_a3-optimized m00200_a3-optimized m00600_a3-optimized
        m01400_a3-optimized m03000_a3-pure m05100_a3-optimized m06000_a3-optimized
        m09700_a3-optimized m11500_a3-optimized m14000_a1-pure m17400_a3-optimized
        m18700_a3-optimized m25700_a3-optimized markov_le shared";
    let macros =
        "XM2S(x)=#x M2S(x)=XM2S(x) KERNEL_STATIC VENDOR_ID=1 DEVICE_TYPE=4 LOCAL_MEM_TYPE=1
        CUDA_ARCH=0 VECT_SIZE=1 HAS_VPERM=0 DGST_R0=0 DGST_R1=3 DGST_R2=2 DGST_R3=1 DGST_ELEM=4
        ATTACK_EXEC=11 ATTACK_KERN=3 ATTACK_MODE=3 FIXED_LOCAL_SIZE=8";
    Ok(files(
        "hashcat",
        &unpack(debs, "hashcat-data")?.join("usr/share/hashcat/OpenCL"),
        names,
        macros,
    ))
}

/// Photo processing: float work, images, bounds checks, colour science.
fn darktable(debs: &Path) -> Result<Vec<Source>> {
    let names = "atrous basecurve basic basicadj bilateral bloom channelmixer colorreconstruction
        demosaic_markesteijn demosaic_ppg demosaic_rcd demosaic_vng denoiseprofile diffuse extended
        gaussian guided_filter hazeremoval liquify locallaplacian lut3d nlmeans retouch";
    Ok(files(
        "darktable",
        &unpack(debs, "darktable")?.join("usr/share/darktable/kernels"),
        names,
        "AMD=1",
    ))
}

/// Tomography: small float kernels, sorting networks, reductions.
fn ufo(debs: &Path) -> Result<Vec<Source>> {
    let names = "backproject bin-voxels complex cumsum denoise destrip-sinogram gradient
        histthreshold interpolator med-mad-reject med-mad-reject-2d median morphology nlm ordfilt
        phase-retrieval reductor rm-outliers segment transpose";
    let macros = "MEDIAN_BOX_SIZE=3 BOX_SIZE=3 BOXSIZE=3 EDGE=2";
    Ok(files("ufo", &unpack(debs, "ufo-filters-data")?.join("usr/share/ufo"), names, macros))
}

/// BLAS in half, single, double and complex precision: LDS tiles, index arithmetic.
/// Its programs are strings in the library.
fn clblast(debs: &Path) -> Result<Vec<Source>> {
    let library =
        fs::read(unpack(debs, "libclblast1")?.join("usr/lib/x86_64-linux-gnu/libclblast.so.1"))?;
    let strings: Vec<_> = library
        .split(|byte| !matches!(byte, b'\t' | b'\n' | b'\r' | b' '..=b'~'))
        .filter(|text| text.len() >= 300)
        .collect();
    let shortest_with = |function: &str| -> Result<String> {
        let definition = Regex::new(&format!(r"(void|int)\s+{function}\s*\("))?;
        let found =
            strings.iter().filter(|text| definition.is_match(text)).min_by_key(|text| text.len());
        Ok(String::from_utf8_lossy(found.with_context(|| format!("CLBlast has no {function}"))?)
            .into_owned())
    };
    let common = shortest_with("GetGroupID0")?;
    let source = |name: &str| {
        let (kernel, precision) = name.split_once('_').context("a kernel and its precision")?;
        let flags = defines(&format!("PRECISION={precision} USE_INLINE_KEYWORD=1 ROUTINE_INVERT"))
            .collect();
        Ok(Source {
            name: format!("clblast-{name}"),
            text: common.clone() + &shortest_with(kernel)?,
            flags,
        })
    };
    let names = "Xaxpy_16 Xamax_32 Xdot_64 Xger_3232 Xgemv_32 XgemmDirectNN_32 XgemmDirectNN_16
        Xim2col_32 Xcol2im_32 TripleMatMul_64";
    names.split_whitespace().map(source).collect()
}

/// Special functions in double precision, and RANLUX: deeply divergent branches and loops.
fn pyopencl(debs: &Path) -> Result<Vec<Source>> {
    let folder =
        unpack(debs, "python3-pyopencl")?.join("usr/lib/python3/dist-packages/pyopencl/cl");
    let complex = |call: &str| {
        format!("cdouble_t a, b; {call};x[i] = a.real + b.imag; y[i] = a.imag + b.real;")
    };
    let ranlux = "ranluxcl_state_t s; global ranluxcl_state_t *t = (global ranluxcl_state_t *)y;\
        ranluxcl_initialization(n, t); ranluxcl_download_seed(&s, t);\
        vstore4(convert_double4(ranluxcl32norm(&s)), i, x); ranluxcl_upload_seed(&s, t);";
    let programs = [
        ("bessel_j", "bessel-j", "x[i] = bessel_jv(y[i], x[i]);".to_owned()),
        ("bessel_y", "bessel-y", "x[i] = bessel_yn((int)y[i], x[i]);".to_owned()),
        (
            "bessel_complex",
            "bessel-j-complex",
            complex("bessel_j_complex(n, cdouble_new(x[i], y[i]), &a, &b)"),
        ),
        (
            "hankel",
            "hankel-complex",
            complex("hankel_01_complex(cdouble_new(x[i], y[i]), &a, &b, n)"),
        ),
        ("ranlux", "ranluxcl", ranlux.to_owned()),
    ];
    let source = |(name, header, body)| Source {
        name: format!("pyopencl-{name}"),
        text: format!(
            "#include \"pyopencl-complex.h\"\n#include \"pyopencl-{header}.cl\"\n\
             kernel void run(global double *x, global double *y, int n) {{ size_t i = get_global_id(0); {body} }}"
        ),
        flags: vec![format!("-I{}", folder.display()), "-DPYOPENCL_DEFINE_CDOUBLE".into()],
    };
    Ok(programs.map(source).into())
}

/// OpenCL's builtins, one kernel each.
fn libclc() -> Vec<Source> {
    let maths = "sin(a) tan(a) asin(a) atan2(a,b) exp(a) log1p(a) pow(a,b) tanh(a) acosh(a) cbrt(a)
        erfc(a) lgamma(a) fmod(a,b) remainder(a,b) hypot(a,b) nextafter(a,b)";
    let integers = "a/b a%b add_sat(a,b) sub_sat(a,b) mad_sat(a,b,a) mul_hi(a,b) rhadd(a,b)
        abs_diff(a,b) rotate(a,b) clz(a) popcount(a) clamp(a,b,~b) bitselect(a,b,a+b)";
    let source = |(ty, calls): (&str, &str)| {
        let kernel = |(number, call): (usize, &str)| {
            let value = if calls == maths { call.to_owned() } else { format!("as_{ty}({call})") };
            format!(
                "kernel void k{number}(global {ty} *x, global {ty} *y, uint n) {{ size_t i = get_global_id(0); \
                 if (i < n) {{ {ty} a = x[i], b = y[i]; x[i] = {value}; }} }}\n"
            )
        };
        let kernels: String = calls.split_whitespace().enumerate().map(kernel).collect();
        let text = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{kernels}");
        Source { name: format!("libclc-{ty}"), text, flags: Vec::new() }
    };
    let floats = ["half2", "float", "double"].map(|ty| (ty, maths));
    floats
        .into_iter()
        .chain(["char4", "ushort2", "long"].map(|ty| (ty, integers)))
        .map(source)
        .collect()
}
