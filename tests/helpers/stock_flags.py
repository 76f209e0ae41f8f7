"""The names and defaults of SphinxTrain's flags.

stock_flags.tsv lists those of Debian's programs. Run this file to rewrite it from their help.
The differences of SphinxTrain 5 are stated below.
"""

import re
import subprocess
from pathlib import Path

from support import Stock

LIST = Path(__file__).with_suffix(".tsv")
DEBIAN_PROGRAMS = """agg_seg bldtree bw cp_parm delint inc_comp init_gau init_mixw kdtree
    kmeans_init make_quests map_adapt mixw_interp mk_flat mk_mdef_gen mk_mllr_class mk_s2sendump
    mk_ts2cb mllr_solve mllr_transform norm param_cnt printp prunetree sphinx_cepview sphinx_fe
    tiestate"""

# The flags that version 5 adds, or gives another default, as NAME=DEFAULT.
VERSION_5 = {
    "bw": "-multipron=no",
    "make_quests": "-tempfn=TEMP.QUESTS",
    "sphinx_fe": "-remove_silence=no -sox=no -vad_threshold=3.0",
    "sphinx3_align": """
        -mean -var -varfloor=0.0001 -mixw -mixwfloor=0.0000001 -sendump -hmm -featparams -mdef
        -tmat -tmatfloor=0.0001 -senmgau=.cont. -topn=4 -topn_beam=0 -lambda
        -mllr -cb2mllr=.1cls. -ctl_mllr
        -dict -fdict -mdef_fillers=no -lts_mismatch=no
        -ctl -ctloffset=0 -ctlcount=1000000000 -cepdir=. -cepext=.mfc -adcin=no -adchdr=0
        -insent -beam=1e-64 -insert_sil=1 -logbase=1.0003 -log3table=yes
        -outsent -outctl -hyp -hypseg -stsegdir -phsegdir -wdsegdir -s2stsegdir -s2cdsen=no
        -phlabdir -logfn -build_outdirs=yes
        -subvq -subvqbeam=3.0e-3 -gs -ds=1 -cond_ds=no -dist_ds=no -gs4gs=yes -svq4svq=no
        -ci_pbeam=1e-80 -tighten_factor=0.5 -maxcdsenpf=100000 -vqeval=3
        -kdtree -kdmaxdepth=0 -kdmaxbbi=-1""",
}
# Debian lacks sphinx3_align, which also has these flags of other programs.
SHARED_WITH_ALIGNER = {
    "bw": "-agc -agcthresh -ceplen -cmn -cmninit -feat -lda -ldadim -svspec -varnorm",
    "sphinx_fe": """-alpha -dither -doublebw -frate -input_endian -lifter -logspec -lowerf -ncep
        -nfft -nfilt -remove_dc -remove_noise -remove_silence -round_filters -samprate -seed
        -smoothspec -transform -unit_area -upperf -vad_postspeech -vad_prespeech -vad_startspeech
        -vad_threshold -verbose -warp_params -warp_type -wlen""",
}


def defaults():
    """Return the default of each (program, flag) of version 5, or "" where there is none."""
    rows = (line.split("\t") for line in LIST.read_text().splitlines())
    table = {(program, flag): "".join(default) for program, flag, *default in rows}
    for program, entries in VERSION_5.items():
        for entry in entries.split():
            flag, _, default = entry.partition("=")
            table[program, flag] = default
    for program, flags in SHARED_WITH_ALIGNER.items():
        table |= {("sphinx3_align", flag): table[program, flag] for flag in flags.split()}
    return table


def list_from_help(stock):
    """Return the text of the list, from the table that each program prints if given no flags."""
    lines = []
    for program in DEBIAN_PROGRAMS.split():
        printed = subprocess.run([stock.path(program)], capture_output=True, text=True).stderr
        header, *rows = re.findall(r"(?m)^(?:\[NAME\]|-\w+) .*", printed.expandtabs())
        for row in rows:
            name_and_default = row[: header.index("[DESCR]")].split()
            lines.append("\t".join([program, *name_and_default]) + "\n")
    return "".join(lines)


if __name__ == "__main__":
    LIST.write_text(list_from_help(Stock.find()))
