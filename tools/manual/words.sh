# shellcheck shell=bash
# What can complete a vinfer command line, for both bash and zsh. The words come from the command's
# own help, so they include the options of any backend that is added later.

_vinfer_flags() {
    "$@" 2>/dev/null | awk '/^  -/ { print $1 }'
}

_vinfer_verbs() {
    "$1" -h | awk '/^Verbs/ { on = 1; next } !NF { on = 0 } on { print $1 }'
}

_vinfer_filters() {
    "$1" -filters | awk '$3 ~ /^[VN]->[VN]$/ { print $2 }'
}

# _vinfer_settings COMMAND FILTER [OPTION]: the filter's options, or that option's named values.
_vinfer_settings() {
    "$1" -h "filter=$2" 2>/dev/null | awk -v wanted="${3-}" '
        /^   [a-z]/ { option = $1; if (wanted == "") print $1 "=" }
        /^     [a-z]/ && option == wanted { print $1 }'
}

# _vinfer_chain COMMAND TEXT: what can finish the last part of a filter chain.
_vinfer_chain() {
    local filter=${2##*,} head endings
    if [[ $filter != *=* ]]; then
        head=${2%"$filter"} endings=$(_vinfer_filters "$1")
    else
        local setting=${filter#*=}
        setting=${setting##*:}
        if [[ $setting == *=* ]]; then
            head=${2%"${setting#*=}"} endings=$(_vinfer_settings "$1" "${filter%%=*}" "${setting%%=*}")
        else
            head=${2%"$setting"} endings=$(_vinfer_settings "$1" "${filter%%=*}")
        fi
    fi
    local word
    while read -r word; do
        [[ $word ]] && printf '%s\n' "$head$word"
    done <<<"$endings"
}

# _vinfer_words COMMAND WORD...: whole words that could stand in the place of the last.
_vinfer_words() {
    # A step of a long job is followed by a command line of its own.
    if [[ $2 == plan || $2 == join ]] && (($# > 3)); then
        set -- "$1" "${@:3}"
    elif [[ $2 == segment ]] && (($# > 4)); then
        set -- "$1" "${@:4}"
    fi
    local current="" previous="" word
    for word; do previous=$current current=$word; done
    if [[ $previous == -vf || $previous == -filter:v ]]; then
        _vinfer_chain "$1" "$current"
    elif [[ $previous == -h ]]; then
        _vinfer_filters "$1" | sed 's/^/filter=/'
    elif [[ $current == --* && $# -gt 2 && $2 != -* ]]; then
        _vinfer_flags "$1" "$2" --help
    elif [[ $current == -* ]]; then
        _vinfer_flags "$1" -h
    elif (($# == 2)); then
        _vinfer_verbs "$1"
    fi
}
