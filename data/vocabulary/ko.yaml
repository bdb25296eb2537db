# Korean words for the subjects in subjects.yaml; en.yaml explains the lists. Model-written.

names:
  product: 당사, 저희, 본 서비스/제품
  skill: 스킬, 검사기, 평가기, 로컬 검사
  check: 호스팅/호스팅형/호스팅된/호스트형/온라인/클라우드 검사/체크/점검/확인, 검사 서비스/api
  runtime: 런타임, 강제 실행/집행, 데몬, 무단 작업, 폭주
  review: 리뷰/검토/심사 시스템/서비스/기능/제도, 독립 ... 리뷰/검토/심사, 리뷰어, 리뷰는, 검토자 ... 평판
  payment: 결제/지급/정산 기능/시스템/서비스/단계, 에이전트 ... 보수/대금/정산, 보상, 지갑, 에스크로
  assessment: 어세스먼트, 역량 평가
  credentials: 증명/인증정보/비밀/시크릿/키는/키를 ... 탐지/감지/검출/스캔/찾아/잡아, 스캐너
  log: 결정/판정/판단 로그, 해시 체인, 변조, 로그 ... 증거/증명/증빙/입증/검증/끝
  receipt: 영수증
  assurance: ISMS, 전자금융업, 금융위원회, 금융감독원, 외부/제3자 ... 감사/인증
  trademark: 상표
  name: 이름/명칭 ... 유래/약자/뜻, 이름은, 명칭은
  data: 요청 ... 저장/보관
  support: 문의, 고객 지원/센터
  price: 유료 요금제/회원/플랜, 구독료, 이용료

hints:
  review: 리뷰, 검토, 심사
  payment: 결제, 지급, 정산
  status: 출시, 공개, 제공, 개발 중, 베타
  download: 다운로드, 내려받, 배포, 압축, 스킬 ... 패키지/설치
  price: 무료, 유료, 요금, 가격, 비용, 계정
  licence: 라이선스, 오픈 소스
  data: 저장, 보관, 전송, 네트워크, 클라우드
  credentials: 자격 증명, 비밀번호
  log: 로그, 증거
  receipt: 서명
  assurance: 감사, 인증, 준수, 규제
  name: 약자, 유래, 줄임말
  support: 기술 지원

unrelated: >-
  python/node/js/java/go/컨테이너/파이썬 런타임, 런타임 오류/에러, 코드 리뷰, 경비/종이/택시 ... 영수증

says:
  not: 않, 없, 아니, 아닙, 아닌, 아님, 안 됩/돼/된, 못, 불가, 미출시, 미공개, 마세요, 거짓
  doubt: 라면, 다면, 경우, 여부, 나요, 까요, 예정, 구상, 뿐
  unreleased: 미출시, 출시/공개 되지 않
  withheld: 다운로드할/내려받을 수 없, 패키지 ... 배포하지
  available: 출시 되었/됐/했/됨, 공개 되었/됐/했, 이용/사용/다운로드 할 수 있, 정식 출시, 신청하
  gone: 종료, 중단, 곧 출시
  downloadable: 다운로드할/내려받을 수, 패키지 ... 배포
  enforces: 차단합/차단하/차단해, 막습/막아, 막을 수 있, 강제합/강제하, 방지합/방지하
  paid: 유료, 구독료
  complete: 모든 ... 증명/비밀, 빠짐없이
  evidence: 증거로, 증거입니다, 법적
  certified: 인증/감사 획득/완료/취득, 인증을/감사를 받/획득/통과
  registered: hanria/당사 ... 등록 상표, 등록된 상표
  derived: 약자, 유래

exact:
  owners: 스킬, 호스팅 검사
  version: 버전
  charging: 요금, 가격, 이용료, 월, 유료
  contact: 문의, 연락처
  misspellings: 한리아, 한리야, 할리아, 핸리아
