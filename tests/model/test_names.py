import pytest

from lanewise.model.names import distinct_names, short_name


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("plain", "plain"),
        ("_Z3addPfi", "add"),
        ("_Z6reduceIfLi256EEvPT_", "reduce<float, 256>"),
        ("_ZN12_GLOBAL__N_11kEPi", "k"),
        ("_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()"),
        ("_ZZ3runPiPFviEENKUliE_clEi", "run::{lambda(int)#1}::operator()"),
        ("_Z4eachIZNK1A3runEPilEUliE_EvT_", "each<A::run::{lambda(int)#1}>"),
        ("_Z4eachIPFviEEvT_", "each<void (*)(int)>"),
        ("_ZNK2ns3Vec3dotERKS0_", "ns::Vec::dot"),
        ("_ZltIiEbRK1AIT_ES4_", "operator< <int>"),
        ("_ZNK1AcviEv", "A::operator int"),
        ("_ZSt3maxIiERKT_S2_S2_", "std::max<int>"),
        ("_Z1fIiEN1AIT_E4typeEv", "f<int>"),
        ("_Z1kIDF16_DF16bEvPT_", "k<_Float16, __bf16>"),
        ("_Znonsense", "_Znonsense"),
    ],
)
def test_a_short_name_has_no_result_and_no_parameters(symbol: str, name: str) -> None:
    assert short_name(symbol) == name


def test_only_overloads_keep_their_parameters() -> None:
    assert [*distinct_names(["_Z3addPf", "_Z3addPi", "_Z3subPi"]).values()] == ["add(float*)", "add(int*)", "sub"]
