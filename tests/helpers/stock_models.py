"""Train small reference models with Debian's programs alone.

The folder gets train.fileids, train.transcription, an4.dic, an4.filler, an4.phone, topology,
feat/, questions, alltriphones.mdef, trees/ and pruned/. The model folders are flat, ci, untied,
tied (one Gaussian), tied4 (four), semi and ptm (CD, s2_4x, 16 Gaussians). Each has its mdef and
noisedict; each trained one has counts/, from which norm made it.
"""

import shutil

from support import model_flags

FRONT_END = {"lowerf": 130, "upperf": 6800, "nfilt": 25, "transform": "dct", "lifter": 22}


def corpus_flags(root):
    """What bw needs to read this corpus as it was trained."""
    return {
        "ctlfn": root / "train.fileids",
        "lsnfn": root / "train.transcription",
        "dictfn": root / "an4.dic",
        "fdictfn": root / "an4.filler",
        "cepdir": root / "feat",
        "cmn": "batch",
    }


def train(stock, an4, root):
    for name in "an4.dic", "an4.filler", "an4.phone":
        shutil.copyfile(an4 / "etc" / name, root / name)
    texts = (an4 / "etc/an4_train.transcription").read_text().splitlines()
    # Stock cannot build trees for a phone that nobody says, so keep every word.
    line_of = {word: number for number, text in enumerate(texts) for word in text.split()[:-1]}
    chosen = sorted({*range(0, len(texts), 6), *line_of.values()})
    for kind in "fileids", "transcription":
        lines = (an4 / f"etc/an4_train.{kind}").read_text().splitlines(keepends=True)
        (root / f"train.{kind}").write_text("".join(lines[number] for number in chosen))
    (root / "topology").write_text("0.1\n4\n3 1 0 0\n0 3 1 0\n0 0 3 1\n")
    audio = {"c": root / "train.fileids", "di": an4 / "wav", "ei": "wav", "mswav": True}
    stock("sphinx_fe", **audio, do=root / "feat", eo="mfc", remove_silence=False, **FRONT_END)
    trainer = _Trainer(stock, root)
    trainer.flat_start()
    trainer.passes("flat", "ci", 5)
    trainer.untied()
    trainer.tie()
    trainer.shared_codebooks()


class _Trainer:
    def __init__(self, stock, root):
        self.stock, self.root = stock, root
        self.corpus = corpus_flags(root)
        self.audio = {name: self.corpus[name] for name in ("ctlfn", "cepdir", "cmn")}
        self.words = {name: self.corpus[name] for name in ("dictfn", "fdictfn")}
        self.words["phnlstfn"] = root / "an4.phone"

    def folder(self, name, mdef_of=None):
        folder = self.root / name
        (folder / "counts").mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self.root / "an4.filler", folder / "noisedict")
        if mdef_of and mdef_of != name:
            shutil.copyfile(self.root / mdef_of / "mdef", folder / "mdef")
        return folder

    def passes(self, start, name, n_pass, ts2cbfn=".cont.", **flags):
        source, target = self.root / start, self.folder(name, mdef_of=start)
        flags |= {"accumdir": target / "counts", "abeam": 1e-90, "bbeam": 1e-10, "varfloor": 1e-4}
        for _ in range(n_pass):
            self.stock("bw", hmmdir=source, ts2cbfn=ts2cbfn, **self.corpus, **flags)
            self.stock("norm", accumdir=target / "counts", **model_flags(target))
            source = target

    def uniform(self, folder, **sizes):
        files = {k: v for k, v in model_flags(folder).items() if k in ("mixwfn", "tmatfn")}
        self.stock(
            "mk_flat", moddeffn=folder / "mdef", topo=self.root / "topology", **files, **sizes
        )

    def flat_start(self):
        flat = self.folder("flat")
        self.stock("mk_mdef_gen", phnlstfn=self.words["phnlstfn"], ocimdef=flat / "mdef")
        self.uniform(flat, nstream=1, ndensity=1)
        counts = flat / "counts"
        self.stock("init_gau", accumdir=counts, **self.audio)
        self.stock("norm", accumdir=counts, meanfn=flat / "globalmean")
        self.stock("init_gau", accumdir=counts, meanfn=flat / "globalmean", **self.audio)
        self.stock("norm", accumdir=counts, varfn=flat / "globalvar")
        n_senone = 3 * len((self.root / "an4.phone").read_text().split())
        (flat / "copies").write_text("".join(f"{senone} 0\n" for senone in range(n_senone)))
        for source, target in ("globalmean", "means"), ("globalvar", "variances"):
            files = {"igaufn": flat / source, "ogaufn": flat / target}
            self.stock("cp_parm", cpopsfn=flat / "copies", ncbout=n_senone, **files)

    def inherit(self, start, name, source_kind=".cont.", kind=".cont."):
        flags = {"src_ts2cbfn": source_kind, "dest_ts2cbfn": kind}
        for prefix, folder in ("src_", self.root / start), ("dest_", self.root / name):
            flags |= {f"{prefix}moddeffn": folder / "mdef", **model_flags(folder, prefix)}
        self.stock("init_mixw", **flags)

    def untied(self):
        mdef = self.folder("untied") / "mdef"
        self.stock("mk_mdef_gen", **self.words, lsnfn=self.corpus["lsnfn"], ountiedmdef=mdef)
        self.inherit("ci", "untied")
        self.passes("untied", "untied", 1, _2passvar=True)

    def statistics(self, name):
        flags = {"moddeffn": self.root / name / "mdef", **model_flags(self.root / name)}
        del flags["tmatfn"]
        return flags

    def tie(self):
        root, questions = self.root, self.root / "questions"
        self.stock("make_quests", **self.statistics("ci"), type=".cont.", questfn=questions)
        for folder in "trees", "pruned":
            (root / folder).mkdir()
        flags = self.statistics("untied") | {"ts2cbfn": ".cont.", "stwt": "1,0.05,0"}
        for phone in set((root / "an4.phone").read_text().split()) - {"SIL"}:
            for state in range(3):
                tree = root / f"trees/{phone}-{state}.dtree"
                self.stock(
                    "bldtree", **flags, psetfn=questions, phone=phone, state=state, treefn=tree
                )
        every = root / "alltriphones.mdef"
        self.stock("mk_mdef_gen", **self.words, oalltphnmdef=every)
        folders = {"itreedir": root / "trees", "otreedir": root / "pruned"}
        self.stock("prunetree", **folders, moddeffn=every, psetfn=questions, nseno=150)
        mdefs = {"imoddeffn": every, "omoddeffn": self.folder("tied") / "mdef"}
        self.stock("tiestate", **mdefs, treedir=root / "pruned", psetfn=questions)
        self.inherit("ci", "tied")
        self.passes("tied", "tied", 2)
        source, target = root / "tied", self.folder("tied4", mdef_of="tied")
        shutil.copyfile(source / "transition_matrices", target / "transition_matrices")
        for n_new in 1, 2:
            files = model_flags(source, "in") | model_flags(target, "out")
            del files["intmatfn"], files["outtmatfn"]
            self.stock("inc_comp", **files, dcountfn=source / "mixture_weights", ninc=n_new)
            self.passes("tied4", "tied4", 2)
            source = target

    def shared_codebooks(self):
        start = self.folder("codebook", mdef_of="ci")
        dump = {"segdmpdirs": start, "segdmpfn": start / "dump", "feat": "s2_4x"}
        self.stock("agg_seg", **self.audio, **dump, segtype="all", stride=10)
        gaussians = {"meanfn": start / "means", "varfn": start / "variances", "ndensity": 16}
        self.stock(
            "kmeans_init", **dump, **gaussians, gthobj="single", stride=1, ntrial=1, reest=False
        )
        self.uniform(start, nstream=4, ndensity=16)
        self.passes("codebook", "codebook", 3, ".semi.", feat="s2_4x")
        for name in "semi", "ptm":
            self.folder(name, mdef_of="tied")
            self.inherit("codebook", name, ".semi.", f".{name}.")
            self.passes(name, name, 2, f".{name}.", feat="s2_4x")
