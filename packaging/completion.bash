# Bash completion for transload. Commands, options and their choices are read from its --help.
# shellcheck shell=bash

# The value of option $2, given the command's help in $1: one of its choices, a path, or free text.
_transload_value() {
    local form
    form=$(sed -nE "s/^  (-., )?$2=([^ ]+) .*/\2/p" <<<"$1")
    case $form in
    '') return 1 ;;
    FILE) _filedir ;;
    DIR) _filedir -d ;;
    *[[:upper:]]*) ;;
    *) mapfile -t COMPREPLY < <(compgen -W "${form//|/ }" -- "$cur") ;;
    esac
    return 0
}

_transload() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split help offered
    _init_completion -s || return
    local program=${words[0]/#\~\//$HOME/}
    if ((cword == 1)); then
        offered="--help --version $("$program" --help 2>/dev/null | sed -nE 's/^  ([a-z]+) .*/\1/p')"
    else
        help=$("$program" "${words[1]}" --help 2>/dev/null) || return 0
        [[ $prev =~ ^--[a-z-]+$ ]] && _transload_value "$help" "$prev" && return
        if [[ $cur != -* ]]; then
            case $(sed -n 2p <<<"$help") in
            *MAPPING*) _filedir xml ;;
            *DIR*) _filedir -d ;;
            esac
            return 0
        fi
        offered=$(sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$offered" -- "$cur")
}

complete -F _transload transload
