"""Keeps a click from being lost in a fragment's rerun. It reads Streamlit's internals."""

from dataclasses import replace

from streamlit.runtime.scriptrunner import RerunException, get_script_run_ctx


def rerun_page_if_touched() -> None:
    """Call it last in the callback of a component that sends requests of its own from a fragment.

    The browser sends one moment's updates together, and as a fragment's if any of them is. A click
    elsewhere on the page would then be used up by a rerun that never draws its button.
    """
    context = get_script_run_ctx()
    if context is None or not (fragments := context.fragment_ids_this_run):
        return
    state = context.session_state._state
    sent = state._new_widget_state
    changed = (sent.widget_metadata.get(id_) for id_ in sent if state._widget_changed(id_))
    if any(widget and widget.fragment_id not in fragments for widget in changed):
        clicks = state._filter_active_trigger_widget_states(state._current_interaction_widget_states)
        raise RerunException(replace(state._build_full_app_rerun(context), replay_trigger_states=clicks))
