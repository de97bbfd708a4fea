import zlib

from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from support.gui import LEFT, cells, choose, click, click_cell, record, settle, type_into, wait
from support.languages import add_language
from support.teaching import mail, teach
from synsift.admin.models import list_models
from synsift.lexicon import SYNSETS
from synsift.settings import load_settings
from synsift.settings.loading import saved_values
from synsift.store.languages import LanguageFiles


def names(concept):
    return {concept.name}.union(*map(names, concept.children))


def test_md_and_rs_are_previewed_and_only_then_applied(window):
    window.session.save({"esdrs.max_breadth": 0}, lambda: None)
    settle(window)
    page, home = window.go_to("model", "Concepts"), window.home
    groups, remaining = page.groups, {}
    for key in (Qt.Key.Key_Home, Qt.Key.Key_End):
        QTest.keyClick(groups.md, key)
        settle(window)
        remaining[groups.md.value()] = groups.preview.after
    assert remaining[8] < remaining[1] <= groups.preview.before
    assert groups.remaining.value.text() == str(remaining[8])
    assert "esdrs.md" not in saved_values(home)
    trial = wait(lambda: groups.effect.trial)
    assert (trial.ham, trial.spam) == (30, 30)
    assert trial.now.spam_missed == round(30 * window.session.status.model.figures["spam_missed"])
    type_into(groups.search, "casinos")
    wait(lambda: groups.tree.topLevelItemCount() == 1)
    assert "casino" in names(groups.preview.groups[0])
    assert groups.tree.topLevelItem(0).text(6) == "100%"
    groups.rs.setValue(90)
    click(page.bar.save)
    wait(lambda: not page.draft.changes)
    assert (load_settings(home).esdrs.md, load_settings(home).esdrs.rs) == (8, 0.9)


def test_the_ifs_matcher_brings_its_own_controls(window):
    page = window.go_to("model", "Classifier")
    fields = page.classifier.form.fields
    choose(fields["classifier.kind"].editor, "ifs")
    assert not fields["classifier.c"].isVisible()
    choose(fields["ifs.measure"].editor, "vlachos_sergiadis")
    type_into(fields["ifs.r_star"].editor, "2")
    assert not page.bar.save.isEnabled()
    assert "ifs.r_star" in page.bar.note.text()
    type_into(fields["ifs.r_star"].editor, "0.5")
    assert (page.draft.settings.ifs.measure, page.draft.settings.ifs.r_star) == ("vlachos_sergiadis", 0.5)
    click(page.bar.revert)
    assert fields["classifier.kind"].editor.value == "linear_svm"


def test_dragging_the_threshold_lists_what_would_change(window):
    for name, label, score in (("low", "ham", 0.0), ("near", "spam", 6.0), ("far", "spam", 12.0)):
        record(window.home, [mail("text", name)], label, score)
    page = window.go_to("model", "Threshold")
    pane = page.thresholds
    wait(lambda: pane.lines)
    settle(window)
    view = pane.chart.view

    def at(points):
        return view.mapFromScene(pane.chart.plot.vb.mapViewToScene(QPointF(points, 0.2)))

    for step, points in (("move", 5), ("press", 5), ("move", 7), ("move", 8), ("release", 8)):
        QTest.qWait(30)  # pyqtgraph drops mouse moves that come faster than a hand's.
        if step == "move":
            QTest.mouseMove(view.viewport(), at(points))
        else:
            (QTest.mousePress if step == "press" else QTest.mouseRelease)(
                view.viewport(), LEFT, pos=at(points)
            )
    assert abs(pane.boxes["threshold"].value() - 8) <= 0.1
    assert (cells(pane.table, "Subject"), cells(pane.table, "Would be")) == (["near"], ["unsure"])
    pane.boxes["unsure"].setValue(9)
    assert not page.bar.save.isEnabled()
    click(page.bar.revert)
    assert cells(pane.table, "Subject") == []


def test_rebuilding_rolling_back_and_activating(window):
    versions, home = window.go_to("model", "Versions").versions, window.home
    click(versions.rebuild)
    wait(lambda: cells(versions.table, "State") == ["active", ""])
    click(versions.roll_back)
    wait(lambda: cells(versions.table, "State") == ["", "pinned"])
    assert list_models(home)[1:] == (1, True)
    assert versions.release.isVisible()
    versions.table.pick(0)
    wait(versions.activate.isEnabled)
    click(versions.activate)
    wait(lambda: list_models(home)[1:] == (2, False))
    settle(window)
    for expected in ((1, True), (2, False), (1, True)):  # the activation, the rollback and the rebuild
        window.session.turn(is_undo=True)
        settle(window)
        assert list_models(home)[1:] == expected


def test_rolling_back_goes_to_the_chosen_row_and_then_holds_off_retraining(window):
    page, home = window.go_to("model", "Versions"), window.home
    click(page.versions.rebuild)
    wait(lambda: cells(page.versions.table, "State") == ["active", "", ""])
    page.versions.table.pick(2)
    wait(lambda: page.versions.roll_back.text() == "Roll back to 1")
    click(page.versions.roll_back)
    wait(lambda: cells(page.versions.table, "State") == ["", "", "pinned"] and window.session.status.held)
    assert list_models(home).active == 1
    page.draft.set("esdrs.md", 2)
    click(page.bar.save)
    wait(lambda: "until you end the rollback" in window.toast.text.text())


def test_languages_are_offered_and_removed_and_concepts_defined(window, tmp_path):
    home = window.home
    teach(home, "spam", [mail(f"Das ist nicht der Gewinn, den wir für Sie haben: {n}") for n in range(5)])
    add_language(home, "por")
    files = LanguageFiles(home.path)
    files.write(files.definitions, zlib.compress(b"a meaning\n" * SYNSETS))
    groups = window.go_to("model", "Concepts").groups
    wait(lambda: groups.preview and groups.preview.groups[0].definition)
    groups.tree.setCurrentItem(groups.tree.topLevelItem(0))
    assert groups.definition.text().endswith(": a meaning")

    pane = window.go_to("model", "Languages").languages
    wait(lambda: cells(pane.table, "State") == ["offered", "added"])
    assert pane.choice.value == "deu"
    pane.add(tmp_path / "nothing")
    assert "no NLTK data folder" in pane.note.text()
    click_cell(pane.table, 1, 0)
    click(pane.remove)
    wait(lambda: cells(pane.table, "Language") == ["German"])
