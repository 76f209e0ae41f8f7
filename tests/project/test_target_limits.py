from projects import edit

from pstrain import limits


def test_too_many_triphones_stop_only_the_cd_targets(project, monkeypatch):
    monkeypatch.setattr(limits, "SENONES", 5000)
    project.run("build", "flat")
    refusal = project.refusal("build", "cd-1g")
    assert "triphones" in refusal and not project.model("ci-1g").exists()


def test_an_untied_model_too_large_to_load_is_not_trained_for_a_package(project, monkeypatch):
    monkeypatch.setattr(limits, "DECODER_SENONES", 300)
    assert "choose a tied target" in project.refusal("package", "cd-untied")
    assert not project.model("ci-1g").exists()
    project.run("build", "cd-untied")


def test_too_little_speech_for_the_size_is_a_warning(project):
    edit(project / "etc/config.yaml", "senones: 110", "senones: 5000")
    assert project.run("build", "cd-untied").err.count("lower training.senones to") == 1
