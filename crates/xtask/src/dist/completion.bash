# shellcheck shell=bash
# Completes the options of gibbous and their values. Anything else is a file's name.

_gibbous() {
  local line=${COMP_LINE:0:COMP_POINT} words
  case ${line##*[[:space:]]} in
    # CHOICES
    -*=*) return ;;
    -*) words='OPTIONS' ;;
    *) return ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
  [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
}

complete -o default -F _gibbous gibbous
